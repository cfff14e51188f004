#include <iostream>
#include <thread>

static struct Farewell {
    ~Farewell() { drykernel::call("print", "static\n"); }
} farewell;

int main(int argc, char** argv) {
    auto is = [&](const char* name) { return !strcmp(argv[1], name); };
    if (is("order")) {
        for (int at = 2; at < argc; ++at) {
            printf("%s ", argv[at]);
            drykernel::call("print", "and ");
        }
        return 3;
    }
    if (is("exit")) {
        atexit([] { printf("handler "); });
        exit(258);
    }
    if (is("crash")) *reinterpret_cast<volatile int*>(argc) = 1;  // crash
    if (is("throw")) drykernel::call("refuse");                   // uncaught
    if (is("streams")) {
        std::ios::sync_with_stdio(false);
        std::cout << "first ";
        drykernel::call("print", "second ");
    }
    if (is("worker")) {
        int status = 0;
        std::thread([&] { status = 5; }).join();
        return status;
    }
    if (is("worker-calls")) std::thread([] { drykernel::call("refuse"); }).join();           // worker-calls
    if (is("worker-crashes")) std::thread([=] { *(volatile int*)(long)argc = 1; }).join();   // worker-crashes
    if (is("worker-throws")) std::thread([] { throw std::range_error("too far"); }).join();  // worker-throws
    if (is("large")) {
        volatile char local[4 << 20];
        local[0] = 7;
        return local[0];
    }
}
