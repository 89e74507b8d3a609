"""The exact model of a simulator that has only ``reset`` and ``step``.

A finite simulator is a model if one can put it in a state and follow each branch of its chance. Its
attributes are saved and restored (``snapshots``), its generators answer from a script (``script``,
``generators``), and every action is run once for each branch in each snapshot that can be reached
(``search``). Snapshots that an agent cannot tell apart then become one state (``merging``). Whatever escapes
this raises ``NoModel``.
"""
