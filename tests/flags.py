def overriding(usual, changes):
    """The usual arguments less the options that `changes` gives, and then `changes`.

    A command refuses an option that is given twice.
    """
    changed = {str(word) for word in changes if str(word).startswith("--")}
    kept, is_changed = [], False
    for word in usual:
        if str(word).startswith("--"):
            is_changed = word in changed
        if not is_changed:
            kept.append(word)
    return [*kept, *changes]
