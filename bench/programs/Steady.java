/** Does a fixed amount of work under 30 compiled frames. Arguments: rounds, and "wait" to say when it is warm. */
public class Steady {
    static long descend(int depth, long value) {
        if (depth > 0) {
            return descend(depth - 1, value) + 1;
        }
        for (int i = 0; i < 20_000; i++) {
            value = value * 31 + value / 1013;
        }
        return value;
    }

    public static void main(String[] arguments) {
        long value = 1;
        for (int i = 0; i < Integer.parseInt(arguments[0]); i++) {
            value = descend(30, value);
            if (i == 5000 && arguments.length > 1) {
                System.out.println("ready");
            }
        }
        System.out.println(value);
    }
}
