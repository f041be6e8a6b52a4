import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Virtual threads that work and yield deep in their stacks. Argument: rounds for each. JDK 21 and later. */
public class Virtual {
    static long work() {
        long value = Burn.sink;
        for (int i = 0; i < 50_000; i++) {
            value = value * 31 + value / 1013;
        }
        return value;
    }

    static long nest(int depth, int rounds) {
        if (depth > 0) {
            return nest(depth - 1, rounds) + 1;
        }
        for (int i = 0; i < rounds; i++) {
            Thread.yield();
            Burn.sink += work();
        }
        return 0;
    }

    static void serve(int rounds) {
        for (int i = 0; i < rounds / 10; i++) {
            nest(200, 10);
        }
    }

    public static void main(String[] arguments) throws Exception {
        ExecutorService pool = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        for (int i = 0; i < 8; i++) {
            pool.execute(() -> serve(Integer.parseInt(arguments[0])));
        }
        ((AutoCloseable) pool).close();
    }
}
