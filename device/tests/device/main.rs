//! The device layer on every backend.

mod arrays;
mod copy;
mod views;
