//! The values of options that several commands take.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use crate::ide::{HostOptions, Settings};

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Language {
    Affine,
    Mlir,
    Cpp,
    Python,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum TextOrJson {
    Text,
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Halide in C++ and Python files")]
pub(super) struct HalideFlags {
    /// A Halide target, such as host-cuda [default: x86-64-linux-avx2-fma]
    #[arg(long, value_parser = |text: &str| HostOptions::check_target(text).map(|()| text.to_owned()))]
    target: Option<String>,
    /// Set a parameter of a generator, such as levels=4 or input.type=uint8
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parse_param)]
    params: Vec<(String, String)>,
    /// Look for quoted includes in this folder too
    #[arg(short = 'I', value_name = "FOLDER", value_parser = parse_folder)]
    include: Vec<String>,
}

fn parse_param(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .ok_or("write a name and a value, as in `levels=4`")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn parse_folder(text: &str) -> Result<String, &'static str> {
    PathBuf::from(text).is_dir().then(|| text.to_owned()).ok_or("there is no such folder")
}

impl HalideFlags {
    /// The current folder is the workspace.
    pub(super) fn settings(&self) -> Settings {
        let halide = HostOptions {
            target: self.target.clone().unwrap_or_default(),
            params: self.params.iter().cloned().collect(),
            include: self.include.clone(),
            workspace: std::env::current_dir().into_iter().collect(),
        };
        Settings { halide, ..Settings::default() }
    }
}
