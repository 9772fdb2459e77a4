      <acceptor name="peer">tcp://${HOST_ADDRESS}:61616?protocols=CORE</acceptor>
