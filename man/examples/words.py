"""pmutool-guide(7), SLOW PYTHON: counts distinct words. --fixed mends it."""
import sys


def make_words(count: int) -> list[str]:
    return [f"word{i * 7919 % 3000}" for i in range(count)]


def distinct(words: list[str]) -> list[str]:
    found: list[str] = []
    for word in words:
        if word not in found:
            found.append(word)
    return found


def distinct_fixed(words: list[str]) -> list[str]:
    return list(dict.fromkeys(words))


def main() -> None:
    find = distinct_fixed if "--fixed" in sys.argv else distinct
    print(len(find(make_words(30000))))


main()
