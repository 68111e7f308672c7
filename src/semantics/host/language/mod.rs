//! Runs the statements and terms of C++ and Python. Whatever a program does not define itself is left to `library`.

mod calls;
mod classes;
mod declarations;
mod loops;
mod missing;
mod names;
mod namespaces;
mod operators;
mod overloads;
mod statements;
mod terms;
