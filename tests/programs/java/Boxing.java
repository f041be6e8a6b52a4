import java.util.HashMap;
import java.util.Map;

/** Boxes a key for each array that it stores, and keeps 200 MB if asked to. Arguments: rounds, and "leak". */
public class Boxing {
    static final byte[][] LEAKED = new byte[20_000][];

    static void fill(int rounds) {
        Map<Integer, byte[]> map = new HashMap<>();
        for (int i = 0; i < rounds; i++) {
            map.put(i % 50_000, new byte[300]); // the boxing line
        }
    }

    static void leak() {
        for (int i = 0; i < LEAKED.length; i++) {
            LEAKED[i] = new byte[10_000];
        }
    }

    public static void main(String[] arguments) {
        if (arguments.length > 1) {
            leak();
        }
        fill(Integer.parseInt(arguments[0]));
    }
}
