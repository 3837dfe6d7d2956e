package faultlens;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.StringJoiner;
import org.apache.maven.execution.MojoExecutionEvent;
import org.apache.maven.execution.MojoExecutionListener;

/**
 * A Maven core extension that reads and sets the parameters of configured mojos. It appends one JSON
 * object a line to {@code records} in its output directory; extension.rs reads them.
 *
 * <p>It calls Maven by reflection, so it compiles against two stubs and runs in any Maven from 3.2.1.
 */
public final class MavenExtension implements MojoExecutionListener {
    private static final String[] COMPILER_PARAMETERS = {
        "compileSourceRoots", "outputDirectory", "compilePath", "classpathElements", "includes", "skipMain",
        "multiReleaseOutput", "release", "source", "target", "encoding", "parameters", "enablePreview",
        "compilerArgs", "compilerArgument"
    };

    @Override
    public void beforeMojoExecution(MojoExecutionEvent event) {
        try {
            new Execution(event).intercept();
        } catch (IOException | ReflectiveOperationException error) {
            throw new IllegalStateException("Faultlens cannot read the parameters of a Maven plugin: " + error, error);
        }
    }

    @Override
    public void afterMojoExecutionSuccess(MojoExecutionEvent event) {}

    @Override
    public void afterExecutionFailure(MojoExecutionEvent event) {}

    private static final class Execution {
        private final Object mojo;
        private final String goal, id;
        private final Path outputDirectory;
        private final boolean runsTests;
        private final Map<String, Object> record = new HashMap<>();

        Execution(MojoExecutionEvent event) throws ReflectiveOperationException {
            Object execution = invoke(event, "getExecution"), project = invoke(invoke(event, "getProject"), "getId");
            Properties options = (Properties) invoke(invoke(event, "getSession"), "getUserProperties");
            mojo = invoke(event, "getMojo");
            goal = invoke(execution, "getArtifactId") + ":" + invoke(execution, "getGoal");
            id = project + "@" + invoke(execution, "getExecutionId");
            outputDirectory = Paths.get(options.getProperty("faultlens.outputDirectory"));
            runsTests = Boolean.parseBoolean(options.getProperty("faultlens.runsTests"));
            record.put("project", project);
            record.put("id", id);
        }

        void intercept() throws IOException, ReflectiveOperationException {
            if (goal.startsWith("maven-compiler-plugin:")) raiseLanguageLevel();
            if (goal.equals("maven-surefire-plugin:test")) {
                if (runsTests) runTests();
                else captureFork();
                setParameter("skipTests", true);
            } else if (!runsTests) {
                setParameter("skipTests", true);
                if (goal.equals("maven-compiler-plugin:compile")) {
                    for (String name : COMPILER_PARAMETERS) record.put(name, getParameter(name));
                    writeRecord("compilation");
                }
            }
        }

        /** Replaces a level that this JDK no longer compiles by level 8. */
        private void raiseLanguageLevel() throws ReflectiveOperationException {
            int jdkVersion = parseVersion(System.getProperty("java.specification.version"));
            int minLevel = jdkVersion >= 20 ? 8 : jdkVersion >= 12 ? 7 : jdkVersion >= 9 ? 6 : 0;
            for (String name : Arrays.asList("source", "target", "release", "testSource", "testTarget", "testRelease")) {
                String level = String.valueOf(getParameter(name));
                if (level.matches("(1\\.)?\\d") && parseVersion(level) < minLevel) setParameter(name, "8");
            }
        }

        /** Lets Surefire prepare its fork, with fork.sh in place of {@code java}, so that no test runs. */
        private void captureFork() throws IOException, ReflectiveOperationException {
            if ("0".equals(getParameter("forkCount")) || "never".equals(getParameter("forkMode"))) {
                setParameter("argLine", null);
                setParameter("environmentVariables", new HashMap<>());
            }
            // Surefire adds JAVA_HOME to this map when `jvm` is set.
            record.put("environmentVariables", copyMapParameter("environmentVariables"));
            record.put("excludedEnvironmentVariables", getParameter("excludedEnvironmentVariables"));
            record.put("reuseForks", getParameter("reuseForks"));
            setParameter("jvm", outputDirectory.resolve("bin/java").toString());
            setParameter("reportsDirectory", outputDirectory.resolve("reports").toFile());
            setParameter("forkCount", "1");
            setParameter("forkMode", "once");
            setParameter("forkNode", null);
            setParameter("debugForkedProcess", null);
            setParameter("reuseForks", true);
            setParameter("useManifestOnlyJar", true);
            setParameter("useSystemClassLoader", true);
            setParameter("useModulePath", false);
            Throwable failure = executeMojo();
            Path fork = outputDirectory.resolve("fork");
            if (Files.exists(fork)) {
                readFork(fork);
                Files.move(fork, Files.createTempDirectory(outputDirectory, "captured").resolve("fork"));
                writeRecord("fork");
            } else if (failure != null) {
                throw new IllegalStateException(failure.getMessage(), failure);
            }
        }

        /** The arguments are options, {@code -jar}, then among others the files of settings and system properties. */
        private void readFork(Path fork) throws IOException {
            List<String> arguments = Arrays.asList(new String(Files.readAllBytes(fork.resolve("arguments")), StandardCharsets.UTF_8).split("\0"));
            int jarIndex = arguments.lastIndexOf("-jar");
            record.put("workingDirectory", arguments.get(0));
            record.put("jvmOptions", arguments.subList(1, jarIndex));
            for (String argument : arguments.subList(jarIndex + 2, arguments.size())) {
                Path file = fork.resolve("files").resolve(Paths.get(argument).getFileName());
                if (!Files.isRegularFile(file)) continue;
                Properties properties = new Properties();
                try (InputStream stream = Files.newInputStream(file)) {
                    properties.load(stream);
                }
                record.put(record.containsKey("settings") ? "systemProperties" : "settings", properties);
            }
        }

        /** Runs Surefire, and records its failure instead of ending the reactor's build. */
        private void runTests() throws IOException, ReflectiveOperationException {
            setParameter("skipAfterFailureCount", 0);
            for (String line : Files.readAllLines(outputDirectory.resolve("executions"))) {
                String[] fields = line.split("\t", -1);
                if (fields[0].equals(id)) configureTests(Paths.get(fields[1]), fields[2], fields[3], fields[4]);
            }
            Throwable failure = executeMojo();
            if (failure == null) return;
            record.put("message", String.valueOf(failure.getMessage()));
            writeRecord("failure");
        }

        private void configureTests(Path reportsDirectory, String listenerPath, String classPatterns, String exclusions)
                throws ReflectiveOperationException {
            setParameter("reportsDirectory", reportsDirectory.toFile());
            setParameter("disableXmlReport", false);
            setParameter("statelessTestsetReporter", null);
            setParameter("reportNameSuffix", null);
            if (!listenerPath.isEmpty()) {
                List<String> classPath = new ArrayList<>(Arrays.asList(listenerPath.split(File.pathSeparator)));
                String[] configured = (String[]) getParameter("additionalClasspathElements");
                if (configured != null) classPath.addAll(0, Arrays.asList(configured));
                setParameter("additionalClasspathElements", classPath.toArray(new String[0]));
                Map<Object, Object> properties = copyMapParameter("systemPropertyVariables");
                properties.put("faultlens.events", reportsDirectory.resolve("events").toString());
                setParameter("systemPropertyVariables", properties);
            }
            if (!exclusions.isEmpty()) {
                // `test` is the only parameter that selects methods in every version, but it overrides `includes`.
                Object selection = getParameter("test");
                setParameter("test", (selection == null ? classPatterns : selection) + "," + exclusions);
                setParameter("failIfNoSpecifiedTests", false);
            }
        }

        /** Returns the mojo's exception, or null. */
        private Throwable executeMojo() throws ReflectiveOperationException {
            try {
                invoke(mojo, "execute");
                return null;
            } catch (InvocationTargetException failure) {
                return failure.getCause();
            }
        }

        /** Null if this version of the plugin lacks the parameter. */
        private Field findField(String name) {
            for (Class<?> type = mojo.getClass(); type != null; type = type.getSuperclass()) {
                for (Field field : type.getDeclaredFields()) {
                    if (!field.getName().equals(name)) continue;
                    field.setAccessible(true);
                    return field;
                }
            }
            return null;
        }

        private Object getParameter(String name) throws ReflectiveOperationException {
            Field field = findField(name);
            return field == null ? null : field.get(mojo);
        }

        private Map<Object, Object> copyMapParameter(String name) throws ReflectiveOperationException {
            Object map = getParameter(name);
            return map == null ? new HashMap<>() : new HashMap<>((Map<?, ?>) map);
        }

        private void setParameter(String name, Object value) throws ReflectiveOperationException {
            Field field = findField(name);
            if (field != null) field.set(mojo, value != null && field.getType() == String.class ? value.toString() : value);
        }

        private void writeRecord(String kind) throws IOException {
            record.put("kind", kind);
            record.values().removeIf(value -> value == null);
            byte[] line = (toJson(record) + "\n").getBytes(StandardCharsets.UTF_8);
            Files.write(outputDirectory.resolve("records"), line, StandardOpenOption.APPEND);
        }
    }

    private static Object invoke(Object target, String method) throws ReflectiveOperationException {
        return target.getClass().getMethod(method).invoke(target);
    }

    private static int parseVersion(String version) {
        return Integer.parseInt(version.replaceFirst("^1\\.", ""));
    }

    /** Null becomes the empty string, which is what an empty element of a pom means. */
    private static String toJson(Object value) {
        if (value instanceof Boolean) return value.toString();
        if (value instanceof Object[]) return toJson(Arrays.asList((Object[]) value));
        if (value instanceof Collection) {
            StringJoiner array = new StringJoiner(",", "[", "]");
            for (Object item : (Collection<?>) value) array.add(toJson(item));
            return array.toString();
        }
        if (value instanceof Map) {
            StringJoiner object = new StringJoiner(",", "{", "}");
            ((Map<?, ?>) value).forEach((key, item) -> object.add(toJson(key) + ":" + toJson(item)));
            return object.toString();
        }
        StringBuilder string = new StringBuilder("\"");
        for (char character : (value == null ? "" : value.toString()).toCharArray()) {
            boolean needsEscape = character < ' ' || character == '"' || character == '\\';
            string.append(needsEscape ? String.format("\\u%04x", (int) character) : character);
        }
        return string.append('"').toString();
    }
}
