/* What the other samples need. */
int base_call(void);

int base_table[6] = {1};

int base_call(void) {
    return base_table[0];
}
