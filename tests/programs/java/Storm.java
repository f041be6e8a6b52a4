/** Throws exceptions as fast as it can, until there is a line on standard input or it has thrown as many as asked. */
public class Storm {
    static void refuse(int round) {
        throw new IllegalStateException("round " + round);
    }

    public static void main(String[] arguments) throws Exception {
        int rounds = arguments.length > 0 ? Integer.parseInt(arguments[0]) : Integer.MAX_VALUE;
        for (int round = 0; round < rounds && (round % 1000 != 0 || System.in.available() == 0); round++) {
            try {
                refuse(round);
            } catch (IllegalStateException expected) {
                Burn.sink += expected.getMessage().length();
            }
        }
    }
}
