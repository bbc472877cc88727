"""The `icl-robot` command. Each verb imports what it needs when it runs, so that help is fast."""
