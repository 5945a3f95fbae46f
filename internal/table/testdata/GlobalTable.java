import java.util.HexFormat;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StoreQueryParameters;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.QueryableStoreTypes;
import org.apache.kafka.streams.state.ReadOnlyKeyValueStore;

/**
 * Restores a topic into a GlobalKTable. Arguments: brokers, topic, state folder, and "dump" or "count".
 * Prints the nanoseconds that the restore took, then "key:value" lines in hex or the number of keys.
 */
public class GlobalTable {
    public static void main(String[] args) throws Exception {
        var settings = new Properties();
        settings.put("application.id", "streams-" + args[1]);
        settings.put("bootstrap.servers", args[0]);
        settings.put("state.dir", args[2]);
        settings.put("isolation.level", "read_committed");
        var builder = new StreamsBuilder();
        builder.globalTable(args[1], Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()), Materialized.as("table"));
        var streams = new KafkaStreams(builder.build(), settings);

        long began = System.nanoTime();
        streams.start(); // returns when the global stores are restored
        System.out.println(System.nanoTime() - began);

        while (streams.state() == KafkaStreams.State.REBALANCING) Thread.sleep(10);
        ReadOnlyKeyValueStore<byte[], byte[]> table =
            streams.store(StoreQueryParameters.fromNameAndType("table", QueryableStoreTypes.keyValueStore()));
        boolean dump = args[3].equals("dump");
        long keys = 0;
        try (var all = table.all()) {
            for (; all.hasNext(); keys++) {
                var pair = all.next();
                if (dump) System.out.println(HexFormat.of().formatHex(pair.key) + ":" + HexFormat.of().formatHex(pair.value));
            }
        }
        if (!dump) System.out.println(keys);
        System.exit(0);
    }
}
