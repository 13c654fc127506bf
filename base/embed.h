/* Building a file of the source tree into the program. */
#pragma once

/* Defines `const char name[]` as the file's text. The path is from the top of the tree, and the
 * Makefile must list the file, since the compiler's lists of dependencies miss it. */
#define EMBED_TEXT(name, path)                \
    __asm__(".pushsection .rodata\n"          \
            ".globl " #name "\n"              \
            ".hidden " #name "\n" #name ":\n" \
            ".incbin \"" path "\"\n"          \
            ".byte 0\n"                       \
            ".popsection");                   \
    extern const char(name)[]
