package faultlens;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The response to one request: lines of tab-separated fields. */
final class Report implements Framework.Listener {
    private static final int MAX_CAUSES = 8;
    private static final int MAX_MESSAGE_LENGTH = 2000;
    private static final String[] PLATFORM_PACKAGES = {"java.", "jdk.", "junit.", "org.junit.", "org.opentest4j."};
    private static final String SPECIAL_CHARACTERS = "\\\t\n\r";
    private static final String ESCAPE_LETTERS = "\\tnr";

    volatile boolean ranOutOfMemory;
    private final StringBuilder pendingText = new StringBuilder();
    private final OutputStream engineStream;
    private final boolean flushesOnStart, includesFrames;

    /** With {@code flushesOnStart}, the engine knows which test was running if the JVM dies. */
    Report(OutputStream engineStream, boolean flushesOnStart, boolean includesFrames) {
        this.engineStream = engineStream;
        this.flushesOnStart = flushesOnStart;
        this.includesFrames = includesFrames;
    }

    void listed(String key, String name) {
        add("listed", key, name);
    }

    @Override
    public void started(String key, String name) {
        add("started", key, name);
        if (flushesOnStart) flush();
    }

    @Override
    public void failed(Throwable failure) {
        List<String> fields = new ArrayList<>();
        Throwable error = failure;
        for (int depth = 0; error != null && depth < MAX_CAUSES; depth++, error = error.getCause()) {
            ranOutOfMemory |= error instanceof OutOfMemoryError;
            if (includesFrames) fields.addAll(0, getFrames(error));
        }
        String type = failure.getClass().getName();
        String message = includesFrames ? String.valueOf(getMessage(failure)) : "";
        message = message.substring(0, Math.min(message.length(), MAX_MESSAGE_LENGTH));
        boolean exceedsLimit = ranOutOfMemory || type.equals("org.junit.runners.model.TestTimedOutException");
        String status = exceedsLimit ? "limit" : isAssertionType(failure.getClass()) ? "fail" : "crash";
        fields.addAll(0, Arrays.asList(status, type, message));
        add(fields.toArray(new String[0]));
    }

    /** Null if getting it would run the program's own code, which would then count as covered. */
    private static String getMessage(Throwable failure) {
        try {
            String owner = failure.getClass().getMethod("getMessage").getDeclaringClass().getName();
            return isPlatformClass(owner) ? failure.getMessage() : null;
        } catch (NoSuchMethodException | LinkageError error) {
            return null;
        }
    }

    private static boolean isPlatformClass(String type) {
        for (String prefix : PLATFORM_PACKAGES) if (type.startsWith(prefix)) return true;
        return false;
    }

    /** JUnit 3.8's AssertionFailedError does not extend AssertionError. */
    private static boolean isAssertionType(Class<?> type) {
        if (type == null) return false;
        boolean isJUnit3Assertion = type.getName().equals("junit.framework.AssertionFailedError");
        return isJUnit3Assertion || type == AssertionError.class || isAssertionType(type.getSuperclass());
    }

    void timedOut() {
        add("limit", "limit");
    }

    @Override
    public void skipped() {
        add("skip", "skip");
    }

    @Override
    public void finished() {
        add("finished");
    }

    synchronized void end(String state) {
        add("end", state);
        flush();
    }

    private static List<String> getFrames(Throwable error) {
        List<String> frames = new ArrayList<>();
        for (StackTraceElement frame : error.getStackTrace()) {
            if (!isPlatformClass(frame.getClassName())) frames.add(frame.getClassName() + " " + frame.getLineNumber());
        }
        return frames;
    }

    private synchronized void add(String... fields) {
        pendingText.append(formatLine(fields));
    }

    static String formatLine(String... fields) {
        StringBuilder line = new StringBuilder();
        for (String field : fields) {
            for (char character : field.toCharArray()) {
                int specialIndex = character == '\\' || character < ' ' ? SPECIAL_CHARACTERS.indexOf(character) : -1;
                if (specialIndex >= 0) line.append('\\');
                line.append(specialIndex < 0 ? character : ESCAPE_LETTERS.charAt(specialIndex));
            }
            line.append('\t');
        }
        line.setCharAt(line.length() - 1, '\n');
        return line.toString();
    }

    private synchronized void flush() {
        try {
            engineStream.write(pendingText.toString().getBytes(StandardCharsets.UTF_8));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        pendingText.setLength(0);
    }

    static String[] parseLine(String line) {
        String[] fields = line.split("\t", -1);
        for (int index = 0; index < fields.length; index++) {
            StringBuilder field = new StringBuilder(fields[index]);
            for (int position = field.indexOf("\\"); position >= 0; position = field.indexOf("\\", position + 1)) {
                field.deleteCharAt(position);
                field.setCharAt(position, SPECIAL_CHARACTERS.charAt(ESCAPE_LETTERS.indexOf(field.charAt(position))));
            }
            fields[index] = field.toString();
        }
        return fields;
    }
}
