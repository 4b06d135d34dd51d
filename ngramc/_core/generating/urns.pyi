from typing import final

@final
class Urns: ...
