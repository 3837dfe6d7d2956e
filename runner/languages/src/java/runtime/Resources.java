package faultlens;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/**
 * Reads the runtime's settings. They are stored beside the instrumented classes (warm.rs), so every JVM
 * that loads those finds them.
 */
final class Resources {
    private Resources() {}

    /** Empty in a build without instrumentation. */
    static List<String> readLines(String name) {
        List<String> lines = new ArrayList<>();
        InputStream stream = Resources.class.getResourceAsStream(name);
        if (stream == null) return lines;
        try (BufferedReader reader = new BufferedReader(new InputStreamReader(stream, StandardCharsets.UTF_8))) {
            for (String line; (line = reader.readLine()) != null; ) lines.add(line);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        return lines;
    }
}
