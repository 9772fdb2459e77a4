    <!-- Both brokers have this same part. The one that holds the lock in ZooKeeper is the primary,
         and the other copies its journal. A receipt means that the frame has reached both. -->
    <ha-policy>
      <replication>
        <primary>
          <coordination-id>flashsale-broker</coordination-id>
          <retry-replication-wait>500</retry-replication-wait>
          <manager>
            <properties>
              <property key="connect-string" value="${ZOOKEEPERS}"/>
              <property key="namespace" value="artemis"/>
              <!-- A primary that is cut off stops within 3.5 s: two thirds of the session to
                   notice, and half of it to look for another ZooKeeper. -->
              <property key="session-ms" value="3000"/>
              <property key="session-percent" value="50"/>
              <property key="connection-ms" value="2000"/>
            </properties>
          </manager>
        </primary>
      </replication>
    </ha-policy>

    <!-- A primary that gives up on its backup sends receipts on its own at once, and only then asks
         ZooKeeper. So one that is cut off must have stopped by then: keep this time, and
         connection-ttl below, above those 3.5 s. The clients' times in
         orders/transport/client.py follow from them. -->
    <connection-ttl-override>6000</connection-ttl-override>

    <connectors>
      <connector name="self">tcp://${HOST_ADDRESS}:61616</connector>
      <connector name="peer">tcp://${ARTEMIS_PEER}:61616?connect-timeout-millis=2000</connector>
    </connectors>
    <cluster-user>peer-of-${ARTEMIS_USER}</cluster-user>
    <cluster-password>${ARTEMIS_PASSWORD}</cluster-password>
    <cluster-connections>
      <cluster-connection name="pair">
        <connector-ref>self</connector-ref>
        <check-period>500</check-period>
        <connection-ttl>4000</connection-ttl>
        <call-timeout>5000</call-timeout>
        <message-load-balancing>OFF</message-load-balancing>
        <static-connectors>
          <connector-ref>peer</connector-ref>
        </static-connectors>
      </cluster-connection>
    </cluster-connections>
