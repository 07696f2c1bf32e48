from .cli import main

if __name__ == "__main__":  # not in the processes that scan starts
    main()
