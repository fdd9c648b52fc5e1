/* Each note is: owner's size, body's size, type, owner, body. */

    .section .note.ABI-tag, "a", %note
    .balign 4
    .long 4, 16, 1
    .asciz "GNU"
    .long 0, 3, 2, 7

    .section .note.nvidia, "a", %note
    .balign 4
    .long 19, 14, 1
    .asciz "NVIDIA Corporation"
    .balign 4
    .ascii "{\"branch\":535}"
    .balign 4

/* Linkers rewrite .note.gnu.property, so this has another name. A feature comes before the ISA level. */
    .section .note.properties, "a", %note
    .balign __SIZEOF_POINTER__
    .long 4, 2f - 1f, 5
    .asciz "GNU"
1:  .long 0xc0000002, 4, 0
    .balign __SIZEOF_POINTER__
    .long 0xc0008002, 4, 4
    .balign __SIZEOF_POINTER__
2:
