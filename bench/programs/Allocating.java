import java.util.HashMap;
import java.util.Map;

/** Does little but allocate. Prints the fastest of many equal slices, in ns, which a noisy neighbour cannot shorten. */
public class Allocating {
    static final Map<Integer, byte[]> MAP = new HashMap<>();

    // About 340 MB, so that each slice has its share of collections and of samples.
    static long slice() {
        long start = System.nanoTime();
        for (int i = 0; i < 1_000_000; i++) {
            MAP.put(i % 50_000, new byte[300]);
        }
        return System.nanoTime() - start;
    }

    public static void main(String[] arguments) {
        long fastest = Long.MAX_VALUE;
        for (int i = 0; i < 40; i++) {
            fastest = Math.min(fastest, slice());
        }
        System.out.println(fastest);
    }
}
