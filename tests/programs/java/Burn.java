import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** What the workloads share: they run for an amount of their own CPU time, so that load does not change them. */
final class Burn {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static volatile long sink;

    private Burn() {}

    static long cpuNanos() {
        return THREADS.getCurrentThreadCpuTime();
    }

    static long deadline(String seconds) {
        return cpuNanos() + (long) (Double.parseDouble(seconds) * 1e9);
    }

    /** Lets a test attach first. */
    static void awaitLine() throws IOException {
        System.out.println("ready");
        System.in.read();
    }
}
