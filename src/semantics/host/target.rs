//! Halide's targets, such as `x86-64-linux-avx2`: what a generator can ask of one, with the answers of Halide 21.

use std::collections::BTreeSet;

use crate::schedule::Type;
use crate::semantics::spelling::closest;

/// Also what `host` stands for, so that a file gets the same answers on every machine.
pub(super) const DEFAULT_TARGET: &str = "x86-64-linux-avx2-fma";

const ARCHITECTURES: &str = "x86 arm hexagon powerpc wasm riscv";
const SYSTEMS: &str = "linux windows osx android ios qurt noos fuchsia wasmrt";
const GPUS: &str = "cuda opencl metal d3d12compute vulkan webgpu";
const FEATURES: &str = "jit debug enable_backtraces no_asserts no_bounds_query sse41 avx avx2 avxvnni fma fma4 f16c armv7s \
    no_neon vsx power_arch_2_07 cuda cuda_capability_30 cuda_capability_32 cuda_capability_35 cuda_capability_50 \
    cuda_capability_61 cuda_capability_70 cuda_capability_75 cuda_capability_80 cuda_capability_86 opencl cl_doubles cl_half \
    cl_atomics64 egl user_context profile no_runtime metal c_plus_plus_name_mangling large_buffers hvx hvx_128 hvx_v62 hvx_v65 \
    hvx_v66 hvx_v68 fuzz_float_stores soft_float_abi msan avx512 avx512_knl avx512_skylake avx512_cannonlake \
    avx512_sapphirerapids avx512_zen4 avx512_zen5 trace_loads trace_stores trace_realizations trace_pipeline trace_all \
    d3d12compute strict_float tsan asan check_unsafe_promises hexagon_dma embed_bitcode enable_llvm_loop_opt wasm_simd128 \
    wasm_mvponly wasm_threads wasm_bulk_memory webgpu sve sve2 arm_dot_prod arm_fp16 llvm_large_code_model rvv armv8a armv81a \
    armv82a armv83a armv84a armv85a armv86a armv87a armv88a armv89a sanitizer_coverage profile_by_timer spirv vulkan vk_int8 \
    vk_int16 vk_int64 vk_float16 vk_float64 vk_v10 vk_v12 vk_v13 semihosting avx10_1 x86apx simulator";

/// Its words are kept as [`plain`] gives them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct HalideTarget {
    pub(super) architecture: String,
    pub(super) system: String,
    pub(super) bits: i64,
    pub(super) vector_bits: i64,
    features: BTreeSet<String>,
}

/// One spelling for an enumerator and for its word in a target: both `ARMDotProd` and `arm_dot_prod` give `armdotprod`.
pub(super) fn plain(word: &str) -> String {
    match word.replace('_', "").to_ascii_lowercase() {
        word if word == "hvx128" => "hvx".to_owned(),
        word if word == "webassembly" => "wasm".to_owned(),
        word if word == "webassemblyruntime" => "wasmrt".to_owned(),
        word if word == "cplusplusmangling" => "cplusplusnamemangling".to_owned(),
        word => {
            word.replace("vulkanint", "vkint").replace("vulkanfloat", "vkfloat").replace("vulkanv", "vkv")
        }
    }
}

impl HalideTarget {
    /// A target without an architecture, such as `cuda`, adds its features to `host`.
    pub(crate) fn parse(text: &str) -> Result<HalideTarget, String> {
        let is_in = |list: &str, word: &str| list.split_whitespace().any(|own| own == word);
        let is_whole = text.split('-').any(|word| is_in(ARCHITECTURES, word));
        let host = DEFAULT_TARGET.split('-').chain(["sse41", "avx", "f16c"]).filter(|_| !is_whole);
        let mut target = HalideTarget { bits: 64, system: "linux".into(), ..HalideTarget::default() };
        for word in host.chain(text.split('-')) {
            match word {
                "host" => {}
                "32" | "64" => target.bits = if word == "32" { 32 } else { 64 },
                _ if is_in(ARCHITECTURES, word) => target.architecture = word.into(),
                _ if is_in(SYSTEMS, word) => target.system = word.into(),
                _ if is_in(FEATURES, word) => target.set_feature(word, true),
                _ if word.starts_with("tune_") => {}
                _ if let Some(Ok(bits @ 0..=65536)) = word.strip_prefix("vector_bits_").map(str::parse) => {
                    target.vector_bits = bits
                }
                _ => {
                    let meant = closest(
                        word,
                        [ARCHITECTURES, SYSTEMS, FEATURES].into_iter().flat_map(str::split_whitespace),
                    );
                    let advice = meant
                        .map_or(format!("write one such as `{DEFAULT_TARGET}` or `host-cuda`"), |meant| {
                            format!("did you mean `{meant}`?")
                        });
                    return Err(format!("`{word}` is no part of a Halide target; {advice}"));
                }
            }
        }
        Ok(target)
    }

    pub(super) fn has_feature(&self, feature: &str) -> bool {
        self.features.contains(&plain(feature))
    }

    pub(super) fn set_feature(&mut self, feature: &str, is_on: bool) {
        _ = if is_on { self.features.insert(plain(feature)) } else { self.features.remove(&plain(feature)) };
    }

    fn has_any(&self, features: &str) -> bool {
        features.split(' ').any(|feature| self.has_feature(feature))
    }

    pub(super) fn has_gpu(&self) -> bool {
        self.has_any(GPUS)
    }

    /// The lanes of a vector of that type. Halide gives 1 where there are no vectors.
    pub(super) fn natural_vector_size(&self, ty: Type) -> i64 {
        let (bytes, is_float) = (i64::from(ty.bits().div_ceil(8).max(1)), ty.is_float());
        let is_integer = !is_float;
        let scalable = self.vector_bits / 8;
        let vector_bytes = match &*self.architecture {
            "arm" if scalable > 0 && (self.has_feature("sve2") || (is_float && self.has_feature("sve"))) => {
                scalable
            }
            "hexagon" if is_integer => 128,
            "x86"
                if self.has_any(
                    "avx512_skylake avx512_cannonlake avx512_zen4 avx512_zen5 avx512_sapphirerapids",
                ) =>
            {
                64
            }
            "x86" if self.has_any("avx512 avx512_knl") => {
                if is_float {
                    64
                } else {
                    32
                }
            }
            "x86" if self.has_feature("avx2") || (is_float && self.has_feature("avx")) => 32,
            "wasm" if self.has_feature("wasm_simd128") => 16,
            "riscv" if scalable > 0 && self.has_feature("rvv") => scalable,
            "hexagon" | "wasm" | "riscv" => bytes,
            _ => 16,
        };
        (vector_bytes / bytes).max(1)
    }

    pub(super) fn vector_registers(&self) -> u32 {
        let is_narrow_x86 = self.architecture == "x86" && self.natural_vector_size(Type::Float) < 16;
        match (is_narrow_x86, self.bits) {
            (true, 32) => 8,
            (true, _) => 16,
            (false, 32) if self.architecture == "arm" => 16,
            (false, _) => 32,
        }
    }
}
