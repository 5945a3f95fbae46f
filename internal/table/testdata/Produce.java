import java.util.HexFormat;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Writes keys with Java's own producer. Arguments: brokers, topic, then the keys in hex. */
public class Produce {
    public static void main(String[] args) {
        var bytes = new ByteArraySerializer();
        try (var producer = new KafkaProducer<>(Map.of("bootstrap.servers", args[0]), bytes, bytes)) {
            for (int i = 2; i < args.length; i++) {
                producer.send(new ProducerRecord<>(args[1], HexFormat.of().parseHex(args[i]), "from Java".getBytes()));
            }
        }
    }
}
