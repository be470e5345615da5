// Assertions that a struct is laid out as in Rust. shared_types.rs writes the calls.

// NVRTC has no `offsetof` without the toolkit's headers, but it has this built-in function.
#ifdef __CUDACC_RTC__
#define OFFSET_OF(Struct, field) __INTADDR__(&((Struct*)0)->field)
#else
#define OFFSET_OF __builtin_offsetof
#endif

#define CHECK_SIZE_OF(Struct, size) \
    static_assert(sizeof(Struct) == size, "Rust has another size for " #Struct)

#define CHECK_FIELD(Struct, field, offset, size)                                             \
    static_assert(OFFSET_OF(Struct, field) == offset && sizeof(((Struct*)0)->field) == size, \
                  "Rust has another layout for " #Struct "::" #field)
