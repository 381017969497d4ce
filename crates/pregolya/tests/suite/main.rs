//! Tests of the library through its public API. They are one program, so that they are linked once.

mod broadcast;
mod closed_forms;
mod declared;
mod formats;
mod jobs;
mod library;
mod one_answer;
mod partitioning;
mod prepared;
mod reading;
mod reference;
mod support;
mod tables;
mod vertex_programs;
