//! `bindgen MODULE FOLDER` writes the JavaScript that loads a WebAssembly module.
//!
//! It stands in for the `wasm-bindgen` program, which users would have to install in exactly the crate's version.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [module, folder] = &arguments[..] else { return Err("usage: bindgen MODULE FOLDER".into()) };
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(module).out_name("core").web(true)?.typescript(true).remove_name_section(true);
    Ok(bindgen.omit_default_module_path(true).generate(folder)?)
}
