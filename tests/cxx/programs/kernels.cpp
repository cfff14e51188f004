// One entry for each behaviour. Tests find a line by the word in its comment.
#define ENTRY DRYKERNEL_EXPORT void

enum class Side : int8_t { left = -1 };
struct Pair {
    uint32_t first, second;
};
struct Block {
    uint32_t words[40];
};

static int runs = 10;
static float table[8];
static struct Early {
    Early() { runs += drykernel::call<int>("constructed"); }
} early;

ENTRY count() { drykernel::call("runs", ++runs, &table[3]); }

ENTRY exchange(int64_t word) {
    double real = drykernel::call<double>("values", word, uint64_t(word), 1.5f, true, Side::left, "text",
                                          drykernel::text{"abcdef", 2}, drykernel::bytes{"\0\1", 2});
    int whole = drykernel::call<int>("real", real);
    char local[4] = "abc";
    drykernel::call("whole", whole, static_cast<void*>(local));
    drykernel::call("local", local);
}

ENTRY nest() {
    acme::nested<1>(0);  // first-call
    acme::nested<1>(0);  // second-call
}

ENTRY catching(int id) {
    try {
        drykernel::call("may-throw");
    } catch (const std::runtime_error&) {
        drykernel::call("handling");
        try {
            throw;
        } catch (const std::exception& again) {
            drykernel::call("caught", id, again.what());
        }
    }
}

ENTRY store(uint32_t* words, uint32_t value) {
    words[0] = value;  // store
}
ENTRY load(uint32_t* words) {
    drykernel::call("loaded", words[0]);  // load
}
ENTRY store_volatile(volatile uint32_t* words, uint32_t value) { words[0] = value; }
ENTRY load_volatile(volatile uint32_t* words) { drykernel::call("loaded", words[0]); }
ENTRY load_wide(uint64_t* words) { drykernel::call("loaded", words[0]); }
ENTRY fill(char* bytes, size_t size) { memset(bytes, 1, size); }
ENTRY copy(char* target, char* source, size_t size) { memcpy(target, source, size); }
ENTRY copy_words(uint32_t* target, uint32_t* source, int count) {
    for (int i = 0; i < count; ++i) target[i] = source[i];
}
ENTRY copy_volatile(volatile uint32_t* target, volatile uint32_t* source, int count) {
    for (int i = 0; i < count; ++i) target[i] = source[i];
}
ENTRY copy_pair(Pair* target, Pair* source) { *target = *source; }
ENTRY copy_block(Block* target, Block* source) { *target = *source; }
ENTRY add_atomically(uint32_t* word) { __atomic_fetch_add(word, 1, __ATOMIC_RELAXED); }
ENTRY measure(char* text) { drykernel::call("length", strlen(text)); }

ENTRY produce(uint32_t* data, volatile uint32_t* flag) {
    *data = 42;
    *flag = 1;
}
ENTRY consume(uint32_t* data, volatile uint32_t* flag) {
    while (*flag != 1) {  // spin
    }
    drykernel::call("loaded", *data);
}
ENTRY await_either(volatile uint32_t* flags) {
    while (!flags[0] && !flags[4]) {
    }
}
ENTRY give_up(volatile uint32_t* flag, int tries) {
    while (!*flag && tries) --tries;
}
ENTRY give_up_by_static(volatile uint32_t* flag) {
    while (!*flag && runs < 600) ++runs;
}
ENTRY poll_with_requests(volatile uint32_t* flag) {
    while (!*flag) drykernel::call("again");
}

ENTRY subscript(int row, int column) {
    static int grid[4][8];
    grid[row][column] = runs;  // index
    drykernel::call("done", static_cast<void*>(grid));
}
ENTRY divide(int by) {
    drykernel::call("quotient", runs / by);  // divide
}
ENTRY crash_in_libc(const char* text) {
    drykernel::call("number", atoi(text));  // libc
}
ENTRY crash_in_request(const char* text) {
    drykernel::call("text", text);  // request
}
ENTRY call_wild(void (*function)()) {
    function();  // wild
}
static int descend(volatile int depth) { return depth < 0 ? 0 : descend(depth + 1) * depth + 1; }  // descend
ENTRY recurse() { drykernel::call("depth", descend(0)); }
ENTRY fail(int value) {
    assert(value == 1);  // assert
}
ENTRY give_in() {
    abort();  // abort
}
ENTRY escape() {
    throw std::range_error("too far");  // throw
}

// clang-format off
ENTRY idle() {
    count();
    while (true) {}  // idle
}
ENTRY loop() {
    for (volatile unsigned turn = 0;; turn = turn + 1) {}  // loop
}
ENTRY loop_in_libc() {
    for (char text[64];;) snprintf(text, sizeof text, "%f", runs / 3.0);  // printing
}
