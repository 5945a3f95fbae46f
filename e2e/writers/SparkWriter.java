import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.List;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericAppenderFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.BaseTaskWriter;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.io.WriteResult;
import org.apache.iceberg.spark.Spark3Util;
import org.apache.spark.sql.SparkSession;

/**
 * Writes Iceberg tables with Spark, in the folder that the argument names.
 * Each line of input is a table's name, a tab and a statement. Each line of output is the table's metadata file after that.
 * A statement is Spark SQL with {table} for the table, or a checkpoint such as "CHECKPOINT upsert 1 name, delete 2".
 */
public class SparkWriter {
    static final String CHECKPOINT = "CHECKPOINT ";

    public static void main(String[] args) throws Exception {
        SparkSession spark = SparkSession.builder()
                .master("local[1]")
                .config("spark.log.level", "WARN")
                .config("spark.ui.enabled", false)
                .config("spark.driver.host", "127.0.0.1")
                .config("spark.local.dir", args[0] + "/scratch")
                .config("spark.sql.warehouse.dir", args[0] + "/scratch")
                .config("spark.sql.shuffle.partitions", 1)
                .config("spark.sql.extensions", "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions")
                .config("spark.sql.defaultCatalog", "lake")
                .config("spark.sql.catalog.lake", "org.apache.iceberg.spark.SparkCatalog")
                .config("spark.sql.catalog.lake.type", "hadoop")
                .config("spark.sql.catalog.lake.cache-enabled", false)
                .config("spark.sql.catalog.lake.warehouse", "file://" + args[0])
                .getOrCreate();

        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        try (spark) {
            for (String line; (line = input.readLine()) != null; ) {
                String[] fields = line.split("\t", 2);
                String name = "db." + fields[0];
                String statement = fields[1];
                if (statement.startsWith(CHECKPOINT)) {
                    checkpoint(Spark3Util.loadIcebergTable(spark, name), statement.substring(CHECKPOINT.length()));
                } else {
                    spark.sql(statement.replace("{table}", name));
                }
                HasTableOperations table = (HasTableOperations) Spark3Util.loadIcebergTable(spark, name);
                System.out.println(table.operations().current().metadataFileLocation());
            }
        }
    }

    /** Commits some changes as Flink's sink does in upsert mode: each deletes its key, whether or not the table has it. */
    static void checkpoint(Table table, String changes) throws IOException {
        Schema key = table.schema().select("id");
        DeltaWriter writer = new DeltaWriter(table, key);
        for (String change : changes.split(", ")) {
            String[] words = change.split(" ");
            long id = Long.parseLong(words[1]);
            writer.deleteKey(GenericRecord.create(key).copy("id", id));
            if (words[0].equals("upsert")) {
                writer.write(GenericRecord.create(table.schema()).copy("id", id, "name", words[2]));
            }
        }
        WriteResult files = writer.complete();
        RowDelta commit = table.newRowDelta();
        List.of(files.dataFiles()).forEach(commit::addRows);
        List.of(files.deleteFiles()).forEach(commit::addDeletes);
        commit.commit();
    }

    /** Has the base classes of Flink's writer, which delete by position a row of the same checkpoint, and others by equality. */
    static class DeltaWriter extends BaseTaskWriter<Record> {
        private final Delta delta;

        DeltaWriter(Table table, Schema key) {
            super(table.spec(), FileFormat.PARQUET,
                    new GenericAppenderFactory(table.schema(), table.spec(), new int[] {key.findField("id").fieldId()}, key, null),
                    OutputFileFactory.builderFor(table, 0, 0).build(), table.io(), Long.MAX_VALUE);
            delta = new Delta(table.schema(), key);
        }

        void deleteKey(Record key) throws IOException {
            delta.deleteKey(key);
        }

        @Override
        public void write(Record row) throws IOException {
            delta.write(row);
        }

        @Override
        public void close() throws IOException {
            delta.close();
        }

        private class Delta extends BaseEqualityDeltaWriter {
            Delta(Schema schema, Schema key) {
                super(null, schema, key);
            }

            @Override
            protected StructLike asStructLike(Record row) {
                return row;
            }

            @Override
            protected StructLike asStructLikeKey(Record key) {
                return key;
            }
        }
    }
}
