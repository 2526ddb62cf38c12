def to_minor(major: str) -> int:
    return int(float(major) * 100)
