"""The entry point of `leo`."""


def main() -> None:
    from leopold_driver.cli.leo.app import app
    from leopold_driver.cli.terminal import run_app

    run_app(app, "leo")


if __name__ == "__main__":
    main()
