<configuration>
  <appender name="errors" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder><pattern>%level %logger: %message%n</pattern></encoder>
  </appender>
  <root level="warn"><appender-ref ref="errors"/></root>
</configuration>
