"""Functions that are recorded once, and then run on the server as one op."""

from linalgd._programs._compile import Compiled, compile
from linalgd._programs._program import Program, attached_program
from linalgd._programs._routine import ObjectType

__all__ = ["Compiled", "ObjectType", "Program", "attached_program", "compile"]
