/** Causes each kind of event, after a line on standard input. */
public class Happenings {
    static class Refusal extends IllegalStateException {}

    static int hash(Object value) {
        return value.hashCode(); // the deoptimised line
    }

    static void refuse() {
        throw new Refusal(); // the throwing line
    }

    public static void main(String[] arguments) throws Exception {
        Burn.awaitLine();
        for (int i = 0; i < 200_000; i++) {
            Burn.sink += hash(1);
        }
        for (int i = 0; i < 100; i++) {
            Burn.sink += hash("a string");
        }
        for (int i = 0; i < 3; i++) {
            try {
                refuse();
            } catch (Refusal expected) {
                Burn.sink++;
            }
        }
        Boxing.fill(1_000_000);
        System.gc();
        Burn.awaitLine();
    }
}
