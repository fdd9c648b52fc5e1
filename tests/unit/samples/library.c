/* One symbol of each kind that binding tells apart. */
extern int base_table[];
extern int optional_data __attribute__((weak));
int base_call(void);
int sample_weak(void);
int old_call(int index);
int new_call(void);

int sample_data[3] = {1};
static __thread volatile char scratch[64] __attribute__((tls_model("initial-exec")));

__attribute__((weak)) int sample_weak(void) {
    return optional_data + base_table[0];
}

__asm__(".symver old_call, sample_call@SAMPLE_1");
int old_call(int index) {
    return scratch[index]++;
}

__asm__(".symver new_call, sample_call@@SAMPLE_2");
int new_call(void) {
    return base_call() + 1;
}
