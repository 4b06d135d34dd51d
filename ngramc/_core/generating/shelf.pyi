from typing import final

@final
class Shelf: ...
