/*
 * When the linker discards a function, as it does under --gc-sections, it keeps that function's
 * DWARF and gives it the address 0. If the function was large, it then seems to cover the first
 * real functions of a program that is linked near 0, as every position-independent one is. libdw
 * cannot tell the two apart, and would give those functions the wrong lines and the wrong callers.
 *
 * So before libdw parses a table, these move each discarded function in it to the top of memory.
 * They change only our own copy of the file.
 */
#pragma once

#include "base/elfutils.h"

/* In the unit's part of .debug_line. */
void discarded_move_lines(Dwarf *dwarf, Dwarf_Die *unit);

/* In all of .debug_frame. The linker itself removes them from .eh_frame. */
void discarded_move_frames(Dwarf *dwarf);
