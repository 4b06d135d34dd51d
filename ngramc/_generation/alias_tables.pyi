from typing import final

@final
class AliasTables: ...
