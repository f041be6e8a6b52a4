import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.StringReader;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.zip.GZIPOutputStream;
import javax.xml.parsers.DocumentBuilder;
import javax.xml.parsers.DocumentBuilderFactory;
import jdk.jfr.Configuration;
import jdk.jfr.Recording;
import org.w3c.dom.Element;
import org.w3c.dom.NodeList;
import org.xml.sax.InputSource;

/**
 * Handles orders without pause: parses XML, checks, totals and compresses. Its argument is the milliseconds to rest
 * after each. It answers every line of input with the number handled so far, after obeying "jfr", "jfr-stop" or
 * "async COMMAND".
 */
public class Orders {
    private static final Pattern SKU = Pattern.compile("[A-Z]+-(\\d+)");
    private static volatile long handled;

    static String order(SplittableRandom random) {
        StringBuilder xml = new StringBuilder("<order>");
        for (int i = 0; i < 20; i++) {
            xml.append(String.format("<item sku='SKU-%d' price='%.2f'/>", random.nextInt(50), random.nextDouble(99)));
        }
        return xml.append("</order>").toString();
    }

    static void handle(DocumentBuilder parser, String order) throws Exception {
        NodeList items = parser.parse(new InputSource(new StringReader(order))).getElementsByTagName("item");
        Map<String, Double> totals = new TreeMap<>();
        for (int i = 0; i < items.getLength(); i++) {
            Element item = (Element) items.item(i);
            if (SKU.matcher(item.getAttribute("sku")).matches()) {
                totals.merge(item.getAttribute("sku"), Double.valueOf(item.getAttribute("price")), Double::sum);
            }
        }
        try (GZIPOutputStream reply = new GZIPOutputStream(new ByteArrayOutputStream())) {
            reply.write(totals.toString().getBytes());
        }
    }

    static void serve(long rest) {
        try {
            DocumentBuilder parser = DocumentBuilderFactory.newInstance().newDocumentBuilder();
            for (SplittableRandom random = new SplittableRandom(1); ; handled++) {
                handle(parser, order(random));
                if (rest > 0) {
                    Thread.sleep(rest);
                }
            }
        } catch (Exception error) {
            throw new IllegalStateException(error);
        }
    }

    public static void main(String[] arguments) throws Exception {
        Thread worker = new Thread(() -> serve(Long.parseLong(arguments[0])), "orders");
        worker.setDaemon(true);
        worker.start();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        Recording recording = null;
        for (String line; (line = input.readLine()) != null; System.out.println(handled)) {
            if (line.equals("jfr")) {
                recording = new Recording(Configuration.getConfiguration("profile"));
                recording.start();
            } else if (line.equals("jfr-stop")) {
                recording.close();
            } else if (line.startsWith("async ")) {
                Class<?> profiler = Class.forName("one.profiler.AsyncProfiler");
                Object instance = profiler.getMethod("getInstance").invoke(null);
                profiler.getMethod("execute", String.class).invoke(instance, line.substring("async ".length()));
            }
        }
    }
}
