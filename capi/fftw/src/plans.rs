//! What a program does with a plan.

use std::ffi::c_char;

use crate::Real;
use crate::memory::{c_string, write};
use crate::plan::Plan;
use crate::problem::Arrays;

export! {
    fn execute(plan: &Plan) {
        plan.execute(plan.arrays);
    }

    fn execute_dft(plan: &Plan, input: *mut Real, output: *mut Real) {
        plan.execute(Arrays::interleaved(input, output));
    }

    fn execute_dft_r2c(plan: &Plan, input: *mut Real, output: *mut Real) {
        plan.execute(Arrays::interleaved(input, output));
    }

    fn execute_dft_c2r(plan: &Plan, input: *mut Real, output: *mut Real) {
        plan.execute(Arrays::interleaved(input, output));
    }

    fn execute_r2r(plan: &Plan, input: *mut Real, output: *mut Real) {
        plan.execute(Arrays::interleaved(input, output));
    }

    fn execute_split_dft(
        plan: &Plan, in_re: *mut Real, in_im: *mut Real, out_re: *mut Real, out_im: *mut Real,
    ) {
        plan.execute(Arrays([[in_re, in_im], [out_re, out_im]]));
    }

    fn execute_split_dft_r2c(plan: &Plan, input: *mut Real, out_re: *mut Real, out_im: *mut Real) {
        plan.execute(Arrays([[input; 2], [out_re, out_im]]));
    }

    fn execute_split_dft_c2r(plan: &Plan, in_re: *mut Real, in_im: *mut Real, output: *mut Real) {
        plan.execute(Arrays([[in_re, in_im], [output; 2]]));
    }

    fn copy_plan(plan: Option<&Plan>) -> Option<Box<Plan>> {
        plan.cloned().map(Box::new)
    }

    fn destroy_plan(plan: Option<Box<Plan>>) {
        drop(plan);
    }

    /// Plans share nothing, so they outlive it.
    fn cleanup() {
        crate::wisdom::forget();
    }

    /// Planning times nothing.
    fn set_timelimit(_seconds: f64) {}

    /// Zero is the cost of a plan that was not measured.
    fn cost(_plan: &Plan) -> f64 {
        0.0
    }

    fn sprint_plan(plan: &Plan) -> *mut c_char {
        c_string(plan.recipe().as_bytes())
    }

    fn fprint_plan(plan: &Plan, file: *mut libc::FILE) {
        write(plan.recipe().as_bytes(), file);
    }

    fn print_plan(plan: &Plan) {
        let recipe = plan.recipe();
        libc::printf(c"%.*s".as_ptr(), recipe.len() as libc::c_int, recipe.as_ptr());
    }
}
