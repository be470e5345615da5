/* FFTW's interface in double and single precision, for warpmath's libfftw3 and libfftw3f.
   FFTW's manual describes the functions, and docs/c.md what differs. */

#ifndef FFTW3_H
#define FFTW3_H

#include <stddef.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A program that has included complex.h gets C's complex type. */
#if defined(_Complex_I) && defined(complex) && !defined(FFTW_NO_Complex)
#define WARPMATH_FFTW_COMPLEX(R, name) typedef R _Complex name
#else
#define WARPMATH_FFTW_COMPLEX(R, name) typedef R name[2]
#endif

/* A length, and the strides of the input and of the output. */
struct warpmath_fftw_dimension {
    int n, is, os;
};
struct warpmath_fftw_dimension64 {
    ptrdiff_t n, is, os;
};

enum warpmath_fftw_kind {
    FFTW_R2HC,
    FFTW_HC2R,
    FFTW_DHT,
    FFTW_REDFT00,
    FFTW_REDFT01,
    FFTW_REDFT10,
    FFTW_REDFT11,
    FFTW_RODFT00,
    FFTW_RODFT01,
    FFTW_RODFT10,
    FFTW_RODFT11
};

typedef void (*fftw_parallel_loop)(void* (*work)(char*), char* jobs, size_t size, int count,
                                   void* data);

/* The signs of the exponent. */
#define FFTW_FORWARD (-1)
#define FFTW_BACKWARD 1

/* The planners accept these, and need none. */
#define FFTW_MEASURE 0x0u
#define FFTW_DESTROY_INPUT 0x1u
#define FFTW_UNALIGNED 0x2u
#define FFTW_CONSERVE_MEMORY 0x4u
#define FFTW_EXHAUSTIVE 0x8u
#define FFTW_PRESERVE_INPUT 0x10u
#define FFTW_PATIENT 0x20u
#define FFTW_ESTIMATE 0x40u
#define FFTW_WISDOM_ONLY 0x200000u
#define FFTW_NO_TIMELIMIT (-1.0)

/* Declares the names with the prefix P, for the real type R. */
#define WARPMATH_FFTW_DECLARE(P, R)                                                                \
    WARPMATH_FFTW_COMPLEX(R, P##_complex);                                                         \
    typedef struct P##_plan_s* P##_plan;                                                           \
    typedef struct warpmath_fftw_dimension P##_iodim;                                              \
    typedef struct warpmath_fftw_dimension64 P##_iodim64;                                          \
    typedef enum warpmath_fftw_kind P##_r2r_kind;                                                  \
    P##_plan P##_plan_dft_1d(int n0, P##_complex* input, P##_complex* output, int sign,            \
                             unsigned flags);                                                      \
    P##_plan P##_plan_dft_2d(int n0, int n1, P##_complex* input, P##_complex* output, int sign,    \
                             unsigned flags);                                                      \
    P##_plan P##_plan_dft_3d(int n0, int n1, int n2, P##_complex* input, P##_complex* output,      \
                             int sign, unsigned flags);                                            \
    P##_plan P##_plan_dft(int rank, const int* lens, P##_complex* input, P##_complex* output,      \
                          int sign, unsigned flags);                                               \
    P##_plan P##_plan_many_dft(int rank, const int* lens, int count, P##_complex* input,           \
                               const int* in_embed, int in_stride, int in_distance,                \
                               P##_complex* output, const int* out_embed, int out_stride,          \
                               int out_distance, int sign, unsigned flags);                        \
    P##_plan P##_plan_guru_dft(int rank, const P##_iodim* dimensions, int batch_rank,              \
                               const P##_iodim* batch, P##_complex* input, P##_complex* output,    \
                               int sign, unsigned flags);                                          \
    P##_plan P##_plan_guru_split_dft(int rank, const P##_iodim* dimensions, int batch_rank,        \
                                     const P##_iodim* batch, R* in_re, R* in_im, R* out_re,        \
                                     R* out_im, unsigned flags);                                   \
    P##_plan P##_plan_guru64_dft(int rank, const P##_iodim64* dimensions, int batch_rank,          \
                                 const P##_iodim64* batch, P##_complex* input,                     \
                                 P##_complex* output, int sign, unsigned flags);                   \
    P##_plan P##_plan_guru64_split_dft(int rank, const P##_iodim64* dimensions, int batch_rank,    \
                                       const P##_iodim64* batch, R* in_re, R* in_im, R* out_re,    \
                                       R* out_im, unsigned flags);                                 \
    void P##_execute_dft(P##_plan plan, P##_complex* input, P##_complex* output);                  \
    void P##_execute_split_dft(P##_plan plan, R* in_re, R* in_im, R* out_re, R* out_im);           \
    P##_plan P##_plan_dft_r2c_1d(int n0, R* input, P##_complex* output, unsigned flags);           \
    P##_plan P##_plan_dft_r2c_2d(int n0, int n1, R* input, P##_complex* output, unsigned flags);   \
    P##_plan P##_plan_dft_r2c_3d(int n0, int n1, int n2, R* input, P##_complex* output,            \
                                 unsigned flags);                                                  \
    P##_plan P##_plan_dft_r2c(int rank, const int* lens, R* input, P##_complex* output,            \
                              unsigned flags);                                                     \
    P##_plan P##_plan_many_dft_r2c(int rank, const int* lens, int count, R* input,                 \
                                   const int* in_embed, int in_stride, int in_distance,            \
                                   P##_complex* output, const int* out_embed, int out_stride,      \
                                   int out_distance, unsigned flags);                              \
    P##_plan P##_plan_guru_dft_r2c(int rank, const P##_iodim* dimensions, int batch_rank,          \
                                   const P##_iodim* batch, R* input, P##_complex* output,          \
                                   unsigned flags);                                                \
    P##_plan P##_plan_guru_split_dft_r2c(int rank, const P##_iodim* dimensions, int batch_rank,    \
                                         const P##_iodim* batch, R* input, R* out_re, R* out_im,   \
                                         unsigned flags);                                          \
    P##_plan P##_plan_guru64_dft_r2c(int rank, const P##_iodim64* dimensions, int batch_rank,      \
                                     const P##_iodim64* batch, R* input, P##_complex* output,      \
                                     unsigned flags);                                              \
    P##_plan P##_plan_guru64_split_dft_r2c(int rank, const P##_iodim64* dimensions,                \
                                           int batch_rank, const P##_iodim64* batch, R* input,     \
                                           R* out_re, R* out_im, unsigned flags);                  \
    void P##_execute_dft_r2c(P##_plan plan, R* input, P##_complex* output);                        \
    void P##_execute_split_dft_r2c(P##_plan plan, R* input, R* out_re, R* out_im);                 \
    P##_plan P##_plan_dft_c2r_1d(int n0, P##_complex* input, R* output, unsigned flags);           \
    P##_plan P##_plan_dft_c2r_2d(int n0, int n1, P##_complex* input, R* output, unsigned flags);   \
    P##_plan P##_plan_dft_c2r_3d(int n0, int n1, int n2, P##_complex* input, R* output,            \
                                 unsigned flags);                                                  \
    P##_plan P##_plan_dft_c2r(int rank, const int* lens, P##_complex* input, R* output,            \
                              unsigned flags);                                                     \
    P##_plan P##_plan_many_dft_c2r(int rank, const int* lens, int count, P##_complex* input,       \
                                   const int* in_embed, int in_stride, int in_distance, R* output, \
                                   const int* out_embed, int out_stride, int out_distance,         \
                                   unsigned flags);                                                \
    P##_plan P##_plan_guru_dft_c2r(int rank, const P##_iodim* dimensions, int batch_rank,          \
                                   const P##_iodim* batch, P##_complex* input, R* output,          \
                                   unsigned flags);                                                \
    P##_plan P##_plan_guru_split_dft_c2r(int rank, const P##_iodim* dimensions, int batch_rank,    \
                                         const P##_iodim* batch, R* in_re, R* in_im, R* output,    \
                                         unsigned flags);                                          \
    P##_plan P##_plan_guru64_dft_c2r(int rank, const P##_iodim64* dimensions, int batch_rank,      \
                                     const P##_iodim64* batch, P##_complex* input, R* output,      \
                                     unsigned flags);                                              \
    P##_plan P##_plan_guru64_split_dft_c2r(int rank, const P##_iodim64* dimensions,                \
                                           int batch_rank, const P##_iodim64* batch, R* in_re,     \
                                           R* in_im, R* output, unsigned flags);                   \
    void P##_execute_dft_c2r(P##_plan plan, P##_complex* input, R* output);                        \
    void P##_execute_split_dft_c2r(P##_plan plan, R* in_re, R* in_im, R* output);                  \
    P##_plan P##_plan_r2r_1d(int n0, R* input, R* output, P##_r2r_kind kind0, unsigned flags);     \
    P##_plan P##_plan_r2r_2d(int n0, int n1, R* input, R* output, P##_r2r_kind kind0,              \
                             P##_r2r_kind kind1, unsigned flags);                                  \
    P##_plan P##_plan_r2r_3d(int n0, int n1, int n2, R* input, R* output, P##_r2r_kind kind0,      \
                             P##_r2r_kind kind1, P##_r2r_kind kind2, unsigned flags);              \
    P##_plan P##_plan_r2r(int rank, const int* lens, R* input, R* output,                          \
                          const P##_r2r_kind* kinds, unsigned flags);                              \
    P##_plan P##_plan_many_r2r(int rank, const int* lens, int count, R* input,                     \
                               const int* in_embed, int in_stride, int in_distance, R* output,     \
                               const int* out_embed, int out_stride, int out_distance,             \
                               const P##_r2r_kind* kinds, unsigned flags);                         \
    P##_plan P##_plan_guru_r2r(int rank, const P##_iodim* dimensions, int batch_rank,              \
                               const P##_iodim* batch, R* input, R* output,                        \
                               const P##_r2r_kind* kinds, unsigned flags);                         \
    P##_plan P##_plan_guru64_r2r(int rank, const P##_iodim64* dimensions, int batch_rank,          \
                                 const P##_iodim64* batch, R* input, R* output,                    \
                                 const P##_r2r_kind* kinds, unsigned flags);                       \
    void P##_execute_r2r(P##_plan plan, R* input, R* output);                                      \
    void P##_execute(P##_plan plan);                                                               \
    P##_plan P##_copy_plan(P##_plan plan);                                                         \
    void P##_destroy_plan(P##_plan plan);                                                          \
    void P##_cleanup(void);                                                                        \
    void P##_set_timelimit(double seconds);                                                        \
    double P##_cost(P##_plan plan);                                                                \
    char* P##_sprint_plan(P##_plan plan);                                                          \
    void P##_fprint_plan(P##_plan plan, FILE* file);                                               \
    void P##_print_plan(P##_plan plan);                                                            \
    void* P##_malloc(size_t bytes);                                                                \
    R* P##_alloc_real(size_t count);                                                               \
    P##_complex* P##_alloc_complex(size_t count);                                                  \
    void P##_free(void* memory);                                                                   \
    int P##_alignment_of(R* array);                                                                \
    int P##_init_threads(void);                                                                    \
    void P##_plan_with_nthreads(int count);                                                        \
    int P##_planner_nthreads(void);                                                                \
    void P##_cleanup_threads(void);                                                                \
    void P##_make_planner_thread_safe(void);                                                       \
    void P##_threads_set_callback(fftw_parallel_loop parallel_loop, void* data);                   \
    void P##_forget_wisdom(void);                                                                  \
    void P##_export_wisdom(void (*put)(char, void*), void* data);                                  \
    char* P##_export_wisdom_to_string(void);                                                       \
    void P##_export_wisdom_to_file(FILE* file);                                                    \
    int P##_export_wisdom_to_filename(const char* path);                                           \
    int P##_import_wisdom(int (*next)(void*), void* data);                                         \
    int P##_import_wisdom_from_string(const char* text);                                           \
    int P##_import_wisdom_from_file(FILE* file);                                                   \
    int P##_import_wisdom_from_filename(const char* path);                                         \
    int P##_import_system_wisdom(void);                                                            \
    extern const char P##_version[]

WARPMATH_FFTW_DECLARE(fftw, double);
WARPMATH_FFTW_DECLARE(fftwf, float);

#ifdef __cplusplus
}
#endif

#endif
