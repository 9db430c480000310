from shop.epub.manuscript import Part
from shop.epub.trees import letters, text_of

# Fewer make a part's title page or a note, and hardly a chapter.
LETTERS_IN_A_CHAPTER = 1000


def sample_length(parts: list[Part]) -> int:
    """Through the first real chapter; or up to it, if it is the only one."""
    work = [position for position, part in enumerate(parts, 1) if not part.is_apparatus]
    long = [at for at in work if letters(text_of(parts[at - 1].tree)) >= LETTERS_IN_A_CHAPTER]
    chapters = long or work or [1]
    return chapters[0] if len(chapters) > 1 else chapters[0] - 1
