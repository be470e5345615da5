//! A mock of NVRTC, whose output only says what was asked for, such as `PTX for compute_90`.
//!
//! It has the version `MOCK_NVRTC`, 12.4 by default, and knows the architectures of the real 12.4
//! or those of `MOCK_NVRTC_KNOWS`.

use std::ffi::{CStr, CString, c_char};

fn numbers(variable: &str, default: &str) -> Vec<i32> {
    let text = std::env::var(variable).unwrap_or(default.into());
    text.split(['.', ',']).map(|number| number.parse().unwrap()).collect()
}

fn architectures() -> Vec<i32> {
    numbers("MOCK_NVRTC_KNOWS", "50,52,53,60,61,62,70,72,75,80,86,87,89,90")
}

struct Program {
    name: String,
    /// The line of a tiled product that says what multiplies.
    unit: String,
    target: String,
}

impl Program {
    /// As the real library does, it makes no machine code for a virtual architecture.
    fn cubin(&self) -> Vec<u8> {
        let is_real = self.target.starts_with("sm_");
        if is_real { format!("CUBIN for {}\0", self.target).into() } else { Vec::new() }
    }

    fn ptx(&self) -> Vec<u8> {
        CString::new(format!("PTX for {}", self.target)).unwrap().into_bytes_with_nul()
    }

    fn log(&self) -> Vec<u8> {
        b"invalid value for --gpu-architecture\0".into()
    }
}

unsafe fn text(start: *const c_char) -> String {
    unsafe { CStr::from_ptr(start) }.to_str().unwrap().into()
}

#[unsafe(no_mangle)]
extern "C" fn nvrtcVersion(major: &mut i32, minor: &mut i32) -> i32 {
    [*major, *minor] = numbers("MOCK_NVRTC", "12.4").try_into().unwrap();
    0
}

#[unsafe(no_mangle)]
extern "C" fn nvrtcGetNumSupportedArchs(count: &mut i32) -> i32 {
    *count = architectures().len() as i32;
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcGetSupportedArchs(list: *mut i32) -> i32 {
    let known = architectures();
    unsafe { list.copy_from(known.as_ptr(), known.len()) };
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcCreateProgram(
    program: &mut *mut Program,
    source: *const c_char,
    name: *const c_char,
    _header_count: i32,
    _headers: usize,
    _header_names: usize,
) -> i32 {
    let (source, name) = unsafe { (text(source), text(name)) };
    let unit = source.lines().find(|line| line.starts_with("constexpr int MMA_UNIT"));
    let unit = unit.unwrap_or_default().into();
    *program = Box::into_raw(Box::new(Program { name, unit, target: String::new() }));
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcCompileProgram(
    program: &mut Program,
    count: i32,
    options: *const *const c_char,
) -> i32 {
    let mut options = (0..count as usize).map(|index| unsafe { text(*options.add(index)) });
    let target =
        options.find_map(|option| Some(option.strip_prefix("--gpu-architecture=")?.into()));
    program.target = target.unwrap();
    println!("compiled {} {}", program.name, program.unit);
    let number = program.target.trim_matches(|c: char| !c.is_ascii_digit());
    if architectures().contains(&number.parse().unwrap()) { 0 } else { 5 }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcDestroyProgram(program: &mut *mut Program) -> i32 {
    drop(unsafe { Box::from_raw(*program) });
    0
}

macro_rules! outputs {
    ($($get_size:ident, $get:ident => $method:ident;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $get_size(program: &Program, size: &mut usize) -> i32 {
            *size = program.$method().len();
            0
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $get(program: &Program, to: *mut u8) -> i32 {
            let bytes = program.$method();
            unsafe { to.copy_from(bytes.as_ptr(), bytes.len()) };
            0
        }
    )*};
}

outputs! {
    nvrtcGetCUBINSize, nvrtcGetCUBIN => cubin;
    nvrtcGetPTXSize, nvrtcGetPTX => ptx;
    nvrtcGetProgramLogSize, nvrtcGetProgramLog => log;
}
