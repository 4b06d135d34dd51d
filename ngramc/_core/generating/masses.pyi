from typing import final

@final
class Masses: ...
