import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SplittableRandom;

/**
 * A least-recently-used cache of rendered pages that is too small for its traffic. Its entries live just long enough
 * for the collector to copy them. Arguments: requests, and the cache's capacity.
 */
public class Cache {
    private static final int PAGES = 60_000;

    private final Map<Integer, byte[]> entries;
    private long misses;

    Cache(int capacity) {
        entries = new LinkedHashMap<>(capacity, 0.75f, true) {
            @Override
            protected boolean removeEldestEntry(Map.Entry<Integer, byte[]> eldest) {
                return size() > capacity;
            }
        };
    }

    static byte[] render(int page) {
        byte[] body = new byte[1024];
        for (int i = 0; i < body.length; i += 8) {
            body[i] = (byte) (page * 31 + i);
        }
        return body;
    }

    byte[] fetch(int page) {
        byte[] body = entries.get(page);
        if (body == null) {
            misses++;
            body = render(page);
            entries.put(page, body);
        }
        return body;
    }

    public static void main(String[] arguments) {
        int requests = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 5_000_000;
        Cache cache = new Cache(arguments.length > 1 ? Integer.parseInt(arguments[1]) : PAGES / 2);
        SplittableRandom random = new SplittableRandom(1);
        long bytes = 0;
        for (int i = 0; i < requests; i++) {
            bytes += cache.fetch(random.nextInt(PAGES)).length;
        }
        System.out.printf("served %d MB with %d%% misses%n", bytes >> 20, 100 * cache.misses / requests);
    }
}
