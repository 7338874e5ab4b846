<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder>
      <pattern>%d{HH:mm:ss.SSS} %level %logger{0} %msg%n</pattern>
    </encoder>
  </appender>
  <!-- The tests break connections by the hundred. -->
  <logger name="com.zaxxer.hikari.pool.ProxyConnection" level="error"/>
  <root level="warn">
    <appender-ref ref="out"/>
  </root>
</configuration>
