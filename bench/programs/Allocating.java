import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.HashMap;
import java.util.Map;

/** Does little but allocate. It answers every line of input with the number of rounds so far. */
public class Allocating {
    private static final Map<Integer, byte[]> MAP = new HashMap<>();
    private static volatile long rounds;

    static void fill() {
        for (int i = 0; i < 50_000; i++) {
            MAP.put(i, new byte[300]);
        }
    }

    public static void main(String[] arguments) throws IOException {
        Thread worker = new Thread(() -> {
            for (; ; rounds++) {
                fill();
            }
        });
        worker.setDaemon(true);
        worker.start();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        while (input.readLine() != null) {
            System.out.println(rounds);
        }
    }
}
