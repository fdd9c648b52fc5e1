/* Built without PIE, so that it takes its own copy of the table. */
extern int base_table[];

int main(void) {
    return base_table[0];
}
