from typing import final

@final
class TableCache: ...
