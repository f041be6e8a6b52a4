import java.lang.reflect.Method;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntUnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.zip.CRC32;

/**
 * Keeps a thread in the places where stacks are hard to walk: prologues of tiny methods, dispatch stubs, intrinsics,
 * barriers, allocation, exceptions and reflection. Argument: seconds of CPU time.
 */
public class Mixed {
    static final IntUnaryOperator[] OPERATORS = {x -> x + 1, x -> x * 3, x -> x ^ 5, x -> x - 7};
    static final Pattern WORD = Pattern.compile("[a-z]+\\d+");
    static final Map<Integer, List<Object>> KEPT = new HashMap<>();
    static final byte[] BYTES = new byte[4096];

    static int dispatch() {
        int value = 0;
        for (int i = 0; i < 2000; i++) {
            value = OPERATORS[i & 3].applyAsInt(value);
        }
        return value;
    }

    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static long intrinsics(int round) throws Exception {
        CRC32 crc = new CRC32();
        crc.update(Arrays.copyOf(BYTES, BYTES.length));
        double real = 0;
        for (int i = 0; i < 100; i++) {
            real += Math.pow(round, 0.3 + i) + Math.sin(round + i) + Math.log(round + i);
        }
        return crc.getValue() + (long) real + MessageDigest.getInstance("SHA-256").digest(BYTES)[0];
    }

    static int allocate(int round) {
        List<Object> list = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            list.add(i % 2 == 0 ? "item" + round : new int[200]);
        }
        KEPT.put(round % 300, list);
        String text = list.stream().filter(String.class::isInstance).map(Object::toString).collect(Collectors.joining());
        return WORD.split(text).length;
    }

    public static synchronized int fail(int round) {
        try {
            return Integer.parseInt("x" + round);
        } catch (NumberFormatException expected) {
            return 0;
        }
    }

    public static void main(String[] arguments) throws Exception {
        Method fail = Mixed.class.getMethod("fail", int.class);
        int round = 1;
        for (long end = Burn.deadline(arguments[0]); round % 100 != 0 || Burn.cpuNanos() < end; round++) {
            Burn.sink += dispatch() + fibonacci(18) + intrinsics(round) + allocate(round);
            Burn.sink += round % 64 == 0 ? (Integer) fail.invoke(null, round) : 0;
        }
    }
}
