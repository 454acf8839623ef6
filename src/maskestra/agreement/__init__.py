"""How far coders agree, whether their labels stand in several files or in several columns."""
