//! The toolkit's stub of the driver, whose functions all return `CUDA_ERROR_STUB_LIBRARY`.

#[unsafe(no_mangle)]
extern "C" fn cuInit(_flags: u32) -> u32 {
    34
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(_version: *mut i32) -> u32 {
    34
}
