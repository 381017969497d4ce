//! The `pregolya` command.

fn main() -> std::process::ExitCode {
    pregolya_cli::main()
}
